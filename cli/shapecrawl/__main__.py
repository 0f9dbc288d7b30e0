from shapecrawl.main import main

main()
