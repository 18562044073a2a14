from fedvis_app.cli import main

main()
