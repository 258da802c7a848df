from insincere.cli import main

main()
