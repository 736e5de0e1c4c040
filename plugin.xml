<library path=".">
  <class name="Monitor" type="contact_rig_rqt.plugins.MonitorPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Watch the live rig's signals, events and health.</description>
    <qtgui>
      <group>
        <label>Contact rig</label>
        <icon type="theme">folder</icon>
      </group>
      <label>Monitor</label>
      <icon type="theme">utilities-system-monitor</icon>
      <statustip>Watch the live rig's signals, events and health.</statustip>
    </qtgui>
  </class>
  <class name="Session" type="contact_rig_rqt.plugins.SessionPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Run the live session: episodes, marks and the plan.</description>
    <qtgui>
      <group>
        <label>Contact rig</label>
        <icon type="theme">folder</icon>
      </group>
      <label>Session</label>
      <icon type="theme">media-record</icon>
      <statustip>Run the live session: episodes, marks and the plan.</statustip>
    </qtgui>
  </class>
  <class name="Review" type="contact_rig_rqt.plugins.ReviewPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Review a recording with every stream on one timeline.</description>
    <qtgui>
      <group>
        <label>Contact rig</label>
        <icon type="theme">folder</icon>
      </group>
      <label>Review</label>
      <icon type="theme">edit-find</icon>
      <statustip>Review a recording with every stream on one timeline.</statustip>
    </qtgui>
  </class>
</library>
