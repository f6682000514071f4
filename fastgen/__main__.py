from fastgen.cli.main import main

main(prog_name="fastgen")
