cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(DentalScan)

#-----------------------------------------------------------------------------
# Extension meta-information
# The project has no public address yet. Replace example.invalid here and in DentalScan.json when it has.
set(EXTENSION_HOMEPAGE "https://example.invalid/SlicerDentalScan")
set(EXTENSION_CONTRIBUTORS "The DentalScan contributors")
set(EXTENSION_DESCRIPTION "Numbers the teeth on intraoral scans, measures implant sites and ranks the stock abutments that fit. Research software, not a medical device.")
set(EXTENSION_ICONURL "https://example.invalid/SlicerDentalScan/DentalScan.png")
set(EXTENSION_SCREENSHOTURLS "https://example.invalid/SlicerDentalScan/docs/pictures/slicer-teeth.png")
set(EXTENSION_DEPENDS "PyTorch")

#-----------------------------------------------------------------------------
# Extension dependencies
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

#-----------------------------------------------------------------------------
# The engine that both modules import. Each pattern also matches in subfolders.
# Utilities/package.py reads these two lists and the modules' own.
set(ENGINE_SCRIPTS
  dentalscan/*.py
  )

# These go inside the package.
set(ENGINE_RESOURCES
  Resources/*.csv
  Resources/*.json
  Resources/*.md
  Resources/*.npz
  Resources/*.ply
  Resources/*.png
  Resources/*.safetensors
  Resources/*.stl
  )

# The modules' macro installs everything in this folder.
set(modules_dir "${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}")
file(GLOB_RECURSE scripts RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS ${ENGINE_SCRIPTS})
file(GLOB_RECURSE resources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS ${ENGINE_RESOURCES})
foreach(file IN LISTS scripts)
  configure_file("${file}" "${modules_dir}/${file}" COPYONLY)
endforeach()
foreach(file IN LISTS resources ITEMS LICENSE)
  configure_file("${file}" "${modules_dir}/dentalscan/${file}" COPYONLY)
endforeach()

#-----------------------------------------------------------------------------
# Extension modules
add_subdirectory(ToothSegmentation)
add_subdirectory(DentalAbutment)
## NEXT_MODULE

#-----------------------------------------------------------------------------
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
