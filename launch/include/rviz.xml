<?xml version="1.0"?>
<!-- The visualiser, which opens rviz itself once it has heard what the task is. -->
<launch>
  <arg name="model"/>
  <arg name="bag" default="" doc="In a replay, the recording to compare with"/>

  <node pkg="understudy" type="visualiser" name="visualiser" output="screen">
    <param name="configs" type="str" value="$(find understudy)/rviz"/>
    <param name="model" type="str" value="$(arg model)"/>
    <param name="bag" type="str" value="$(arg bag)"/>
    <!-- Apart from the other heartbeats, so that no trouble here can end a run. -->
    <remap from="heartbeat" to="view/heartbeat"/>
  </node>
</launch>
