"""Which of two names a pronoun stands for: two published solutions to Gendered Pronoun Resolution."""

from insincere.pronouns.model import Resolver, load
from insincere.pronouns.run import PronounRun
from insincere.settings import PronounSettings

__all__ = ["PronounRun", "PronounSettings", "Resolver", "load"]
