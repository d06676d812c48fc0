extends RefCounted
## The part of the server's rules that a client predicts. Lengths are in metres.

const FIELD: Vector2 = Vector2(20, 12)
const PLAYER_RADIUS: float = 0.5
const CRATE_REACH: float = 0.9
## In metres a second.
const RUNNING_SPEED: float = 6.0
const ROCKET_SPEED: float = 14.0
## In milliseconds.
const RIFLE_RELOAD: int = 150
const ROCKET_RELOAD: int = 600


## Where a player gets to. Each axis is tried alone, so that it slides along a wall.
static func run(step: TickwireStep, from: Vector2, heading: Vector2) -> Vector2:
	var length: float = RUNNING_SPEED / maxf(heading.length(), 1.0) * step.interval
	var at: Vector2 = from
	for way: Vector2 in [Vector2(heading.x, 0), Vector2(0, heading.y)]:
		var move: Vector2 = way * length
		if not _is_blocked(step, at + move, PLAYER_RADIUS) and _push_crates(step, at, move):
			at += move
	return at


static func fly_rockets(step: TickwireStep) -> void:
	for rocket: int in step.children("Rocket"):
		var way: Vector2 = step.get_value(rocket, "direction")
		var at: Vector2 = step.get_value(rocket, "position") + way * (ROCKET_SPEED * step.interval)
		step.set_value(rocket, "position", at)
		if _is_blocked(step, at, 0.0):
			step.despawn(rocket)


## Says whether the way is clear.
static func _push_crates(step: TickwireStep, from: Vector2, move: Vector2) -> bool:
	var reach: Vector2 = Vector2.ONE * (CRATE_REACH + PLAYER_RADIUS)
	for crate: int in step.entities("Crate"):
		var at: Vector2 = step.get_value(crate, "position")
		if _overlap(from + move, at, reach) and not _overlap(from, at, reach):
			if _is_blocked(step, at + move, CRATE_REACH):
				return false
			step.set_value(crate, "position", at + move)
	return true


static func _is_blocked(step: TickwireStep, centre: Vector2, radius: float) -> bool:
	var margin: Vector2 = Vector2.ONE * radius
	for wall: int in step.entities("Wall"):
		if _overlap(centre, step.get_value(wall, "centre"), step.get_value(wall, "reach") + margin):
			return true
	return not _overlap(centre, Vector2.ZERO, FIELD - margin)


static func _overlap(a: Vector2, b: Vector2, reach: Vector2) -> bool:
	var apart: Vector2 = (a - b).abs()
	return apart.x < reach.x and apart.y < reach.y
