from understudy.config.loading import shipped_files

LOCOBOTS = [name for name in shipped_files("robot") if name.startswith("locobot")]
