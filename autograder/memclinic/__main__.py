from memclinic.cli import main

main()
