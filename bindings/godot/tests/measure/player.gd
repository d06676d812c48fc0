extends Node3D
## Walks at 5 m/s along a winding path, and looks about.

## Both sides get values that are rounded alike. Powers of two leave zeros for Godot to compress.
const PRECISION = 1.0 / 128
const LOOK_PRECISION = 1.0 / 512

var look = Vector3.FORWARD
## Where its owner has walked to. The network never writes this, as it may `position`.
var place = Vector3.ZERO

var _random = RandomNumberGenerator.new()
var _noise = FastNoiseLite.new()
var _time = 0.0


func _enter_tree():
	var peer = name.to_int()
	if has_node("Upstream"):
		# Godot's best: the owner tells only the server, which tells everyone else.
		$Upstream.set_multiplayer_authority(peer)
		$Upstream.set_visibility_for(1, true)
		# Godot asks about 0 first, and takes a yes to mean everyone, the owner included.
		$Downstream.add_visibility_filter(func(other): return other not in [0, peer])
	else:
		set_multiplayer_authority(peer)


func _ready():
	set_physics_process(name.to_int() == multiplayer.get_unique_id())
	_random.seed = get_parent().number
	_noise.seed = get_parent().number
	place = Vector3(_random.randf_range(-50, 50), 0, _random.randf_range(-50, 50))


func _physics_process(delta):
	_time += delta
	var course = _noise.get_noise_2d(_time * 20, 0) * TAU
	place += Vector3(cos(course), 0, sin(course)) * 5 * delta
	place.y = _noise.get_noise_2d(place.x, place.z) * 5
	position = place.snappedf(PRECISION)
	var pitch = _noise.get_noise_2d(_time * 50, 1000)
	var yaw = _noise.get_noise_2d(_time * 50, 2000) * PI
	look = (Basis.from_euler(Vector3(pitch, yaw, 0)) * Vector3.FORWARD).snappedf(LOOK_PRECISION)
