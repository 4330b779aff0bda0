from camerawork.cli import main

main()
