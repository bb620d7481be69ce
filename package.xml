<?xml version="1.0"?>
<package format="3">
  <name>understudy</name>
  <version>0.1.0</version>
  <description>Teaches a robot by demonstration: record, train, run, correct.</description>
  <maintainer email="maintainers@understudy.invalid">The Understudy maintainers</maintainer>
  <license>BSD-3-Clause</license>

  <!-- The Python libraries are in pyproject.toml; docs/install.md says why. -->
  <buildtool_depend>catkin</buildtool_depend>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <build_depend>message_generation</build_depend>
  <build_export_depend>message_runtime</build_export_depend>
  <depend>nav_msgs</depend>
  <depend>sensor_msgs</depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>libosmesa6-dev</exec_depend>
  <exec_depend>message_runtime</exec_depend>
  <exec_depend>python3-tk</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>rosgraph</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>roslaunch</exec_depend>
  <exec_depend>rospy</exec_depend>
  <exec_depend>rviz</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <test_depend>cv_bridge</test_depend>
  <test_depend>rosbag</test_depend>
  <test_depend>rostest</test_depend>
</package>
