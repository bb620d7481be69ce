<?xml version="1.0"?>
<!-- Lets a clone or a baseline drive. The operator can stop it or take over at any time. -->
<launch>
  <arg name="model" default="" doc="A model file, package.module:Class, pretrained, expert, forward or straight; side:=robot needs none"/>
  <arg name="task" default="" doc="A task name or YAML file; by default, the task of the model"/>
  <arg name="out" default="" doc="A folder in which to record the runs"/>
  <arg name="sim" default="true" doc="true: the simulator. false: your robot, which starts disarmed"/>
  <arg name="robot" default="" doc="A robot name or YAML file, in place of the one the task names"/>
  <arg name="backend" default="" doc="A back end, in place of the one the robot names"/>
  <arg name="side" default="all" doc="robot, workstation or all: which nodes start here"/>
  <arg name="episodes" default="0" doc="How many episodes to keep before ending; 0 runs until q"/>
  <arg name="step_limit" default="0" doc="Steps per episode, in place of the limit of the task"/>
  <arg name="tags" default="" doc="Tags for every episode, separated by commas"/>
  <arg name="difficult" default="false" doc="Make every episode a difficult situation"/>
  <arg name="window" default="true" doc="Show each step in a window, if there is a display"/>
  <arg name="rviz" default="false" doc="Start rviz"/>
  <arg name="seed" default="" doc="The seed of the first episode; by default, one that no model has learnt from"/>
  <arg name="difficulty" default="" doc="Simulator: paper, easy, standard or hard stepfields"/>
  <arg name="field" default="" doc="Simulator: your own stepfield, a CSV of heights in cm"/>
  <arg name="scene" default="" doc="Simulator: plain, furnished or one_room, for a pick task"/>
  <arg name="worlds" default="" doc="Simulator: a map_server YAML file or a folder of BARN files, for navigate"/>
  <arg name="goals" default="" doc="Simulator: clicked has navigate wait for a goal from rviz"/>
  <arg name="speed" default="1" doc="Simulator: times real time, at most 4"/>
  <arg name="patience" default="1" doc="Simulator: multiplies the time-outs, for a busy machine"/>

  <include file="$(dirname)/include/loop.xml" pass_all_args="true">
    <arg name="demonstrator" value=""/>
  </include>
</launch>
