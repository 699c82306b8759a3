subdir('bench')
subdir('fuzz')
subdir('unit')
