cmake_minimum_required(VERSION 3.20)
project(mdskf_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/RangeList.msg
  msg/RangeMatrix.msg
  msg/Track.msg
  msg/TrackArray.msg
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs
)

# rosidl installs a Python package of the project's name, with which ament_python_install_package would clash
# (ros2/rosidl_python#141). So our modules join that package one by one, and its __init__.py stays rosidl's.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_NAME}/*.py")
list(REMOVE_ITEM modules "${PROJECT_NAME}/__init__.py")
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  install(FILES "${module}" DESTINATION "${PYTHON_INSTALL_DIR}/${folder}")
endforeach()

# The library finds scenarios and driver presets without ROS (see shipped.py); users look for them in share/.
install(DIRECTORY config DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY config launch resource DESTINATION "share/${PROJECT_NAME}" PATTERN "__pycache__" EXCLUDE)

install(
  PROGRAMS scripts/mdskf scripts/range_adapter scripts/range_simulator scripts/tracker_node
  DESTINATION "lib/${PROJECT_NAME}"
)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test
    TIMEOUT 1800
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
    APPEND_ENV "PYTHONPATH=${PROJECT_SOURCE_DIR}/test" # Humble's pytest has no pythonpath setting.
  )
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
