subdir('bench')
subdir('fuzz')
subdir('targets')
subdir('unit')
