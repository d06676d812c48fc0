extends Node2D
## A player: its inputs, its prediction and its picture.

const Rules := preload("rules.gd")

## In seconds.
const FLASH_TIME: float = 0.15
const BLAST_RADIUS: float = 2.0

var title: String = ""
var aim: Vector2
var reload: int = 0
var health: int = 0
var score: int = 0
var is_ready: bool = false

var heading: Vector2
var wanted_aim: Vector2
var rifle: bool = false
var rocket: bool = false

var _trail_end: Vector2
var _trail_left: float = 0.0
var _blast_at: Vector2
var _blast_left: float = 0.0


func _process(delta: float) -> void:
	if is_multiplayer_authority() and Input.is_action_just_pressed(&"ready"):
		is_ready = not is_ready
	_trail_left -= delta
	_blast_left -= delta
	queue_redraw()


func _draw() -> void:
	if _trail_left > 0:
		draw_line(Vector2.ZERO, _trail_end - position, Color.LIGHT_YELLOW, 0.06)
	if _blast_left > 0:
		draw_circle(_blast_at - position, BLAST_RADIUS, Color(Color.ORANGE, 0.4))
	var color: Color = Color.GOLD if is_multiplayer_authority() else Color.CORNFLOWER_BLUE
	draw_circle(Vector2.ZERO, Rules.PLAYER_RADIUS, Color(color, 1.0 if health > 0 else 0.2))
	draw_line(Vector2.ZERO, position.direction_to(aim) * 0.9, Color.WHITE, 0.12)
	draw_rect(Rect2(-0.6, -0.85, 1.2 * health / 100.0, 0.15), Color.LIME_GREEN)
	draw_set_transform(Vector2(0, -1), 0, Vector2.ONE / global_scale)
	var text: String = "%s %d" % [title, score]
	draw_string(ThemeDB.fallback_font, Vector2(-80, 0), text, HORIZONTAL_ALIGNMENT_CENTER, 160, 12)


## The server's RPC `Shot`, whose fields are the arguments.
@rpc("unreliable")
func shot(end: Vector2, _victim: Variant) -> void:
	_trail_end = end
	_trail_left = FLASH_TIME


@rpc("unreliable")
func blast(at: Vector2) -> void:
	_blast_at = at
	_blast_left = FLASH_TIME


func _tickwire_input() -> void:
	var field: Node2D = get_parent()
	var is_alive: bool = health > 0
	heading = Input.get_vector(&"left", &"right", &"up", &"down") if is_alive else Vector2.ZERO
	wanted_aim = field.get_local_mouse_position()
	rifle = is_alive and Input.is_action_pressed(&"rifle")
	rocket = is_alive and Input.is_action_pressed(&"rocket")


func _tickwire_step(step: TickwireStep) -> void:
	Rules.fly_rockets(step)
	reload = maxi(reload - int(step.interval * 1000), 0)
	if not step.has_input or step.get_value(step.entity, "health") == 0:
		return
	aim = wanted_aim
	if reload == 0 and rocket:
		reload = Rules.ROCKET_RELOAD
		var direction: Vector2 = position.direction_to(aim) if aim != position else Vector2.RIGHT
		step.spawn("Rocket", {"position": position, "direction": direction})
	elif reload == 0 and rifle:
		reload = Rules.RIFLE_RELOAD
	position = Rules.run(step, position, heading)
