extends Node2D
## A player or a bot. The server moves it by its owner's inputs, and the owner predicts that.

const FIELD: Rect2 = Rect2(30, 80, 940, 510)
## In pixels a second.
const SPEED: float = 180.0
const BOOST_PRICE: int = 3
## In seconds.
const BOOST_TIME: float = 4.0

var title: String = ""
var is_bot: bool = false
var coins: int = 0
var boost_left: float = 0.0
var heading: Vector2

var _bubble: String = ""
var _bubble_left: float = 0.0

@onready var _synchronizer: TickwireSynchronizer = $Synchronizer


static func random_place() -> Vector2:
	return FIELD.position + FIELD.size * Vector2(randf(), randf())


func _process(delta: float) -> void:
	_bubble_left -= delta
	queue_redraw()


func _draw() -> void:
	var color: Color = Color.LIME_GREEN if is_multiplayer_authority() else Color.CORNFLOWER_BLUE
	draw_circle(Vector2.ZERO, 16, Color.HOT_PINK if is_bot else color)
	if boost_left > 0:
		draw_circle(Vector2.ZERO, 21, Color.WHITE, false, 2)
	var text: String = _bubble if _bubble_left > 0 else "%s: %d" % [title, coins]
	draw_string(ThemeDB.fallback_font, Vector2(-100, -26), text, HORIZONTAL_ALIGNMENT_CENTER, 200)


func _unhandled_input(event: InputEvent) -> void:
	if is_bot or not is_multiplayer_authority():
		return
	if event.is_action_pressed(&"cheer"):
		cheer.rpc()
	elif event.is_action_pressed(&"boost"):
		var reply: TickwireReply = await _synchronizer.request(buy_boost)
		_say("Faster!" if reply.value else "No boost")


@rpc("call_local")
func cheer() -> void:
	_say("Hooray!")


## Its return type makes this a request, which runs on the server.
@rpc
func buy_boost() -> bool:
	if coins < BOOST_PRICE:
		return false
	coins -= BOOST_PRICE
	boost_left = BOOST_TIME
	return true


## On the server, starts a new round.
func restart() -> void:
	coins = 0
	position = random_place()
	_synchronizer.teleport("position")
	if is_bot:
		cheer.rpc()


func _tickwire_input() -> void:
	if not is_bot:
		heading = Input.get_vector(&"left", &"right", &"up", &"down")
		return
	var coin: Node2D = get_tree().get_first_node_in_group(&"coins")
	heading = position.direction_to(coin.position) if coin else Vector2.ZERO


func _tickwire_step(step: TickwireStep) -> void:
	var speed: float = SPEED * (2 if boost_left > 0 else 1)
	boost_left = maxf(boost_left - step.interval, 0)
	if step.has_input:
		position += heading.limit_length() * speed * step.interval
		position = position.clamp(FIELD.position, FIELD.end)


func _say(text: String) -> void:
	_bubble = text
	_bubble_left = 1.0
