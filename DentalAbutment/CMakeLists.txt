#-----------------------------------------------------------------------------
set(MODULE_NAME DentalAbutment)

#-----------------------------------------------------------------------------
set(MODULE_PYTHON_SCRIPTS
  ${MODULE_NAME}.py
  ${MODULE_NAME}Lib/__init__.py
  ${MODULE_NAME}Lib/display.py
  ${MODULE_NAME}Lib/edits.py
  ${MODULE_NAME}Lib/following.py
  ${MODULE_NAME}Lib/logic.py
  ${MODULE_NAME}Lib/making.py
  ${MODULE_NAME}Lib/nodes.py
  ${MODULE_NAME}Lib/panel/__init__.py
  ${MODULE_NAME}Lib/panel/inputs.py
  ${MODULE_NAME}Lib/panel/restoration.py
  ${MODULE_NAME}Lib/panel/result.py
  ${MODULE_NAME}Lib/panel/revising.py
  ${MODULE_NAME}Lib/panel/staging.py
  ${MODULE_NAME}Lib/panel/widget.py
  ${MODULE_NAME}Lib/restoration_display.py
  ${MODULE_NAME}Lib/restoring.py
  ${MODULE_NAME}Lib/selftest.py
  ${MODULE_NAME}Lib/stored.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/${MODULE_NAME}.png
  Resources/UI/${MODULE_NAME}.ui
  )

#-----------------------------------------------------------------------------
slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

#-----------------------------------------------------------------------------
if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
