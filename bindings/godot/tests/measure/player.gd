extends Node3D
## Walks at 5 m/s along a winding path, and looks about.

## Both sides get values that are rounded alike. Powers of two leave zeros for Godot to compress.
const PRECISION = 1.0 / 128
const LOOK_PRECISION = 1.0 / 512

var look = Vector3.FORWARD

var _random = RandomNumberGenerator.new()
var _noise = FastNoiseLite.new()
var _place = Vector3.ZERO
var _time = 0.0


func _enter_tree():
	var peer = name.to_int()
	if has_node("Upstream"):
		# Godot's best: the owner tells only the server, which tells everyone else.
		$Upstream.set_multiplayer_authority(peer)
		$Upstream.set_visibility_for(1, true)
		$Downstream.add_visibility_filter(func(other): return other != peer)
	else:
		set_multiplayer_authority(peer)


func _ready():
	set_physics_process(name.to_int() == multiplayer.get_unique_id())
	_random.seed = get_parent().number
	_noise.seed = get_parent().number
	_place = Vector3(_random.randf_range(-50, 50), 0, _random.randf_range(-50, 50))


func _physics_process(delta):
	_time += delta
	var course = _noise.get_noise_2d(_time * 20, 0) * TAU
	_place += Vector3(cos(course), 0, sin(course)) * 5 * delta
	_place.y = _noise.get_noise_2d(_place.x, _place.z) * 5
	position = _place.snappedf(PRECISION)
	var pitch = _noise.get_noise_2d(_time * 50, 1000)
	var yaw = _noise.get_noise_2d(_time * 50, 2000) * PI
	look = (Basis.from_euler(Vector3(pitch, yaw, 0)) * Vector3.FORWARD).snappedf(LOOK_PRECISION)
