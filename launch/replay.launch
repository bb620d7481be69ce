<?xml version="1.0"?>
<!-- Plays an episode through the live nodes. It starts no executor, so it moves nothing. -->
<launch>
  <arg name="bag" doc="A recorded episode, or a folder of them"/>
  <arg name="model" default="" doc="A policy to compare with the recording"/>
  <arg name="period" default="" doc="Seconds per step; by default 1, or the period of a continuous task"/>
  <arg name="task" default="" doc="A task file that names the plug-ins that the episode needs"/>
  <arg name="rviz" default="false" doc="Start rviz"/>

  <!-- A namespace of its own, so that a robot running on this master hears none of it. -->
  <group ns="understudy_replay">
    <node pkg="understudy" type="player" name="player" output="screen" required="true">
      <param name="bag" type="str" value="$(arg bag)"/>
      <param name="task" type="str" value="$(arg task)"/>
      <!-- Or the first steps would pass while rviz opens, and it would close at the last. -->
      <param name="repeat" type="bool" value="$(arg rviz)"/>
      <param name="period" type="str" value="$(arg period)"/>
    </node>
    <include file="$(dirname)/include/policy.xml" pass_all_args="true"/>
    <include file="$(dirname)/include/rviz.xml" pass_all_args="true" if="$(arg rviz)"/>
  </group>
</launch>
