from phyloglot.cli import main

main()
