extends Node2D
## A whole game with its server in Godot: the first to gather 20 coins wins the round.
##
## Use the buttons, or start it with `-- host`, `-- serve [ADDRESS]` for a server with no player of
## its own, or `-- join ADDRESS FINGERPRINT`.

const Runner := preload("runner.gd")

const RUNNER: PackedScene = preload("runner.tscn")
const COIN: PackedScene = preload("coin.tscn")
const COINS_ON_FIELD: int = 12
const COINS_TO_WIN: int = 20
const REACH: float = 26.0
const MAX_NAME_LENGTH: int = 20

## The server writes this, and everyone shows it.
var news: String = "WASD runs, Space buys a boost for 3 coins, and C cheers."

var _is_serving: bool = false

@onready var _tickwire: Tickwire = $Tickwire
@onready var _field: Node2D = $Field
@onready var _invitation: LineEdit = $Invitation
@onready var _news: Label = $News


func _ready() -> void:
	match Array(OS.get_cmdline_user_args()):
		["host"]:
			host()
		["serve"]:
			serve("[::]:7440")
		["serve", var address]:
			serve(address)
		["join", var address, var fingerprint]:
			_invitation.text = "%s %s" % [address, fingerprint]
			join()


func _process(_delta: float) -> void:
	_news.text = news


func _physics_process(_delta: float) -> void:
	if not _is_serving:
		return
	var coins: Array[Node] = get_tree().get_nodes_in_group(&"coins")
	if coins.size() < COINS_ON_FIELD:
		var coin: Node2D = COIN.instantiate()
		coin.position = Runner.random_place()
		_field.add_child(coin, true)
	for coin: Node2D in coins:
		for runner: Runner in get_tree().get_nodes_in_group(&"runners"):
			if runner.position.distance_to(coin.position) < REACH:
				coin.queue_free()
				_score(runner)
				break


func host() -> void:
	if serve("[::]:7440"):
		_add_runner(1, "Host", false)


func serve(address: String) -> bool:
	if _tickwire.listen(address) != OK:
		news = "The server could not start."
		return false
	_is_serving = true
	_invitation.text = "localhost:%d %s" % [_tickwire.get_local_port(), _tickwire.get_fingerprint()]
	print("join with: ", _invitation.text)
	_show_menu(false)
	_add_runner(1, "Bot", true)
	return true


func join() -> void:
	var words: PackedStringArray = _invitation.text.strip_edges().split(" ", false)
	if words.size() == 2 and _tickwire.connect_to_server(words[0], words[1], "Guest") == OK:
		_show_menu(false)
	else:
		news = "An invitation is an address and a fingerprint."


func _on_hello(peer: int, credentials: PackedByteArray) -> void:
	if credentials.size() > MAX_NAME_LENGTH:
		_tickwire.kick(peer, "That name is too long.")
	else:
		_add_runner(peer, "%s %d" % [credentials.get_string_from_utf8(), peer], false)


func _on_disconnected(_peer: int, reason: String) -> void:
	if not _is_serving:
		news = reason
		_show_menu(true)


## The spawner does the rest, and frees the node when its owner leaves.
func _add_runner(peer: int, title: String, is_bot: bool) -> void:
	var runner: Runner = RUNNER.instantiate()
	runner.title = title
	runner.is_bot = is_bot
	runner.position = Runner.random_place()
	runner.set_multiplayer_authority(peer)
	_field.add_child(runner, true)


func _score(runner: Runner) -> void:
	runner.coins += 1
	if runner.coins >= COINS_TO_WIN:
		news = "%s won the last round." % runner.title
		get_tree().call_group(&"runners", &"restart")


func _show_menu(is_shown: bool) -> void:
	_invitation.editable = is_shown
	_invitation.release_focus()
	for button: Button in [$Join, $Host]:
		button.disabled = not is_shown
