cmake_minimum_required(VERSION 3.0.2)
project(understudy)

find_package(catkin REQUIRED COMPONENTS message_generation nav_msgs sensor_msgs)

# catkin asks setup.py for --install-layout=deb, which the setuptools of a venv does not know.
set(SETUPTOOLS_ARG_EXTRA "--install-lib=\"${CMAKE_INSTALL_PREFIX}/${CATKIN_GLOBAL_PYTHON_DESTINATION}\"")
catkin_python_setup()

add_message_files(FILES
  ActionResult.msg
  Answer.msg
  Choice.msg
  EpisodeStart.msg
  ExecutorStatus.msg
  Features.msg
  Heartbeat.msg
  LoopState.msg
  Proposal.msg
  Reading.msg
  RecorderRequest.msg
  Snapshot.msg
  StepId.msg
  StepRecord.msg
  StepReport.msg
  Termination.msg
)
generate_messages(DEPENDENCIES nav_msgs sensor_msgs)

catkin_package(CATKIN_DEPENDS message_runtime nav_msgs sensor_msgs)

catkin_install_python(PROGRAMS
  nodes/drivers
  nodes/episode_manager
  nodes/executor
  nodes/guard
  nodes/listener
  nodes/observer
  nodes/player
  nodes/policy
  nodes/recorder
  nodes/resnet_policy
  nodes/scripted_expert
  nodes/simulator
  nodes/stuck_detector
  nodes/teleop
  nodes/terrain_features
  nodes/tree_policy
  nodes/user_policy
  nodes/visualiser
  DESTINATION ${CATKIN_PACKAGE_BIN_DESTINATION}
)
catkin_install_python(PROGRAMS bin/${PROJECT_NAME} DESTINATION ${CATKIN_GLOBAL_BIN_DESTINATION})
install(DIRECTORY config launch rviz DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION})

if(CATKIN_ENABLE_TESTING)
  find_package(rostest REQUIRED)
  add_rostest(test/ros/nodes.test)
endif()
