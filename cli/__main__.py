from tellwell_command import main

main()
