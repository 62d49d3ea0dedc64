"""The node: its parameters, its lifecycle and /diagnostics."""

import gc
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.images import messages
from weather_i2i_ros.node import rcl
from weather_i2i_ros.node.parameters import PARAMETERS
from weather_i2i_ros.node.render_client import RenderClient
from weather_i2i_ros.node.rig import Rig
from weather_i2i_ros.settings import convert, require

NAME = "translate_node"
REFRESH_S = 0.1
DIAGNOSTICS_S = 1.0


class TranslateNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        """Under `autostart`, a bad parameter raises a WeatherError."""
        super().__init__(NAME, **options)
        self.rig: Rig | None = None
        """There is one while the node is configured."""
        self._renderer = RenderClient()
        self._failure: Exception | None = None
        self._idle = True
        # Typed here and not by rclpy, which would refuse `strength:=1` for not being 1.0.
        self._values: dict[str, Any] = {}
        for name, (default, _, text) in PARAMETERS.items():
            descriptor = ParameterDescriptor(description=text, dynamic_typing=True)
            self._values[name] = self.declare_parameter(name, default, descriptor).value
        self.add_on_set_parameters_callback(self._on_set)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # A paused bag stops simulated time.
        self.create_timer(REFRESH_S, self._refresh, clock=steady)
        self.create_timer(DIAGNOSTICS_S, self._diagnose, clock=steady)
        self._starting = convert(bool, self._values["autostart"], "autostart")
        if self._starting:
            self.trigger_configure()
            if self._failure:
                raise self._failure
            self.trigger_activate()
        else:
            self.get_logger().info("waiting to be configured and activated")
        self._starting = False

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        self._renderer, self._failure = RenderClient(), None
        try:
            self.rig = Rig(self, self._values, self._renderer)
        except Exception as error:  # rclpy would swallow it unlogged.
            self._failure = error
            if not self._starting:
                self.get_logger().error(f"cannot configure: {error}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        return self._set_active(True)

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        return self._set_active(False)

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        self.stop()
        gc.collect()  # The cameras' callbacks make cycles, which would keep the models and their threads.
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def stop(self) -> bool:
        """Stop working on frames. Returns False if a thread is still inside a runtime."""
        rig, self.rig = self.rig, None
        if rig:
            self._idle &= rig.close()
        self._renderer.stop()  # It may be in the middle of a `configure`.
        return self._idle

    def _set_active(self, active: bool) -> TransitionCallbackReturn:
        assert self.rig
        self.rig.set_active(active)
        return TransitionCallbackReturn.SUCCESS

    def _on_set(self, parameters: list[Any]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in PARAMETERS}
        try:
            for name, value in changes.items():
                require(value is not None, f"{name} cannot be deleted")  # It could then never be set again.
                settable = PARAMETERS[name].live or not self.rig or value == self._values[name]
                require(settable, f"{name} is read-only while the node is configured")
            if self.rig:
                self.rig.change(self._values | changes, changes)
        except WeatherError as error:
            self.get_logger().warning(f"rejected: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self._values |= changes
        return SetParametersResult(successful=True)

    def _refresh(self) -> None:
        if rig := self.rig:
            rig.refresh()

    def _diagnose(self) -> None:
        if rig := self.rig:
            entries = rig.diagnose()
        else:
            level, cause = (messages.ERROR, f": {self._failure}") if self._failure else (messages.OK, "")
            name = self.get_name(), self.get_fully_qualified_name()
            entries = [messages.diagnostic(*name, level, f"not configured{cause}", {})]
        header = messages.header(self.get_clock().now().nanoseconds)
        rcl.publish(self._diagnostics, messages.new(messages.DIAGNOSTICS, header=header, status=entries))
