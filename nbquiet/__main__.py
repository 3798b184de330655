from nbquiet.cli.main import main

main(prog_name="nbquiet")
