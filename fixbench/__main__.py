from fixbench.cli import main

main()
