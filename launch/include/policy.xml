<?xml version="1.0"?>
<!-- From a snapshot to a proposal. The feature nodes leave at once if the task has no terrain. -->
<launch>
  <arg name="model"/>

  <param name="model" type="str" value="$(arg model)"/>
  <node pkg="understudy" type="terrain_features" name="terrain_features" output="screen"/>
  <node pkg="understudy" type="stuck_detector" name="stuck_detector" output="screen"/>

  <!-- It becomes tree_policy, resnet_policy, scripted_expert or user_policy once policy_node is set. -->
  <param name="policy_node" type="str" value=""/>
  <node pkg="understudy" type="policy" name="policy" output="screen" if="$(eval model != '')"/>
</launch>
