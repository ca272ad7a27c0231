from mdskf_ros.cli.main import main

main()
