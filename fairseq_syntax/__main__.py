from fairseq_syntax.cli.main import main

main()
