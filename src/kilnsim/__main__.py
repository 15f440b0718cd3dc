from kilnsim.cli import main

main()
