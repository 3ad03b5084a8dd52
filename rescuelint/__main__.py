from rescuelint.cli import main

main()
