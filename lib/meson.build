# In dependency order. Each folder declares one dependency object, NAME_dep.
subdir('histogram')
subdir('model')
subdir('target')
subdir('stack')
subdir('recording')
subdir('summary')
subdir('report')
