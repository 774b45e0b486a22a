textures_example = executable('textures', 'textures.c', dependencies: sumac_dep)
