<?xml version="1.0"?>
<!-- From a snapshot to a proposal. The feature nodes leave at once if the task has no terrain. -->
<launch>
  <arg name="model"/>

  <param name="model" type="str" value="$(arg model)"/>
  <node pkg="understudy" type="terrain_features" name="terrain_features" output="screen"/>
  <node pkg="understudy" type="stuck_detector" name="stuck_detector" output="screen"/>

  <!-- Only a model's card says what it looks at, so both nodes start and the wrong one leaves. -->
  <arg name="file" value="$(eval model not in ('', 'expert', 'forward', 'straight'))"/>
  <node pkg="understudy" type="scripted_expert" name="scripted_expert" output="screen" if="$(eval model == 'expert')"/>
  <node pkg="understudy" type="tree_policy" name="tree_policy" output="screen" if="$(eval model not in ('', 'expert'))"/>
  <arg name="either" value="$(eval file and not str(model).lower().endswith('.json'))"/>
  <node pkg="understudy" type="resnet_policy" name="resnet_policy" output="screen" if="$(arg either)"/>
  <!-- The name on the heartbeat that the robot needs in order to move. -->
  <param name="policy_node" value="$(eval 'scripted_expert' if model == 'expert' else 'policy' if either else 'tree_policy')"/>
</launch>
