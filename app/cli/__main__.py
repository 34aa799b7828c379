from caselore.cli import main

main()
