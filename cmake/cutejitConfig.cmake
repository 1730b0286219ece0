include(${CMAKE_CURRENT_LIST_DIR}/cutejitTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CutejitExport.cmake)
