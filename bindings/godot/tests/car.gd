extends Node2D

var throttle = 0.0
var fires = false
var seen_target


func _tickwire_step(step):
	for id in step.children("Shell"):
		var at = step.get_value(id, "position") + Vector2(step.interval, 0)
		step.set_value(id, "position", at)
		if at.x > 1.5:
			step.despawn(id)
	if not step.has_input:
		return
	position.x += throttle * 60 * step.interval
	if fires and step.children("Shell").is_empty():
		step.spawn("Shell")
	if step.is_server and has_node("../Target"):
		seen_target = get_node("../Target/Synchronizer").rewind("position")
