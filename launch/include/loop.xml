<?xml version="1.0"?>
<!-- The whole loop. record.launch and autonomous.launch pass in, and explain, its arguments. -->
<launch>
  <arg name="listen" value="$(eval demonstrator == 'listen')"/>

  <group ns="understudy">
    <!-- Or glibc returns each frame's memory to the kernel, and every copy waits for new pages. -->
    <env name="MALLOC_MMAP_THRESHOLD_" value="33554432"/>
    <env name="MALLOC_TRIM_THRESHOLD_" value="67108864"/>

    <group if="$(eval side in ('robot', 'all'))">
      <param name="listen" type="bool" value="$(arg listen)"/>
      <param name="sim" type="bool" value="$(arg sim)"/>
      <param name="task" type="str" value="$(arg task)"/>
      <param name="robot" type="str" value="$(arg robot)"/>
      <param name="settings_from" type="str" value="$(arg model)"/>
      <param name="backend" type="str" value="$(arg backend)"/>
      <param name="step_limit" type="str" value="$(arg step_limit)"/>
      <param name="scene_flags/difficulty" type="str" value="$(arg difficulty)"/>
      <param name="scene_flags/field" type="str" value="$(arg field)"/>
      <param name="scene_flags/scene" type="str" value="$(arg scene)"/>
      <param name="scene_flags/worlds" type="str" value="$(arg worlds)"/>
      <param name="scene_flags/goals" type="str" value="$(arg goals)"/>
      <param name="speed" type="str" value="$(arg speed)"/>
      <param name="patience" type="str" value="$(arg patience)"/>

      <node pkg="understudy" type="simulator" name="simulator" output="screen" if="$(arg sim)"
            launch-prefix="$(optenv UNDERSTUDY_PYTHON)"/>
      <node pkg="understudy" type="drivers" name="drivers" output="screen" unless="$(arg sim)"/>
      <node pkg="understudy" type="observer" name="observer" output="screen"/>
      <node pkg="understudy" type="listener" name="executor" output="screen" if="$(arg listen)"/>
      <node pkg="understudy" type="executor" name="executor" output="screen" unless="$(arg listen)"/>
      <node pkg="understudy" type="guard" name="guard" output="screen" unless="$(arg listen)"/>
    </group>

    <group if="$(eval side != 'robot')">
      <param name="side" type="str" value="$(arg side)"/>
      <param name="demonstrator" type="str" value="$(arg demonstrator)"/>
      <param name="out" type="str" value="$(arg out)"/>
      <param name="episodes" type="str" value="$(arg episodes)"/>
      <param name="seed" type="str" value="$(arg seed)"/>
      <param name="tags" type="str" value="$(arg tags)"/>
      <param name="difficult" type="bool" value="$(arg difficult)"/>
      <param name="window" type="bool" value="$(arg window)"/>

      <node pkg="understudy" type="episode_manager" name="episode_manager" output="screen" required="true"/>
      <node pkg="understudy" type="teleop" name="teleop" output="screen"/>
      <node pkg="understudy" type="recorder" name="recorder" output="screen" if="$(eval out != '')"/>
      <include file="$(dirname)/policy.xml">
        <arg name="model" value="$(eval 'expert' if demonstrator == 'expert' else model)"/>
      </include>
    </group>
    <include file="$(dirname)/rviz.xml" pass_all_args="true" if="$(arg rviz)"/>
  </group>
</launch>
