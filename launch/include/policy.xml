<?xml version="1.0"?>
<!-- From a snapshot to a proposal. The feature nodes leave at once if the task has no terrain. -->
<launch>
  <arg name="model"/>

  <param name="model" type="str" value="$(arg model)"/>
  <node pkg="understudy" type="terrain_features" name="terrain_features" output="screen"/>
  <node pkg="understudy" type="stuck_detector" name="stuck_detector" output="screen"/>

  <arg name="node" value="$(eval 'scripted_expert' if model == 'expert' else 'resnet_policy' if str(model).lower().endswith('.onnx') else 'tree_policy')"/>
  <param name="policy_node" value="$(arg node)"/>
  <node pkg="understudy" type="$(arg node)" name="$(arg node)" output="screen" if="$(eval model != '')"/>
</launch>
