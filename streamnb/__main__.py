from streamnb.cli.main import main

main()
