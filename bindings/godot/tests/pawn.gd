extends Node2D

signal heard(what, sender)

var title = ""
var health = 100
var mood = "calm"
var weapon = 0
var bag: Array[int] = []
var notes = {}
var tint = Color.WHITE
var facing = Quaternion.IDENTITY
var cell = Vector2i.ZERO
var spot = Vector2.ZERO

var title_when_ready
var calls = []


func _ready():
	title_when_ready = title
	heard.connect(func(what, sender): calls.append([what, sender]))


@rpc("any_peer")
func poke(what: String):
	heard.emit(what, multiplayer.get_remote_sender_id())


@rpc("call_local")
func fire(shots: int = 1):
	heard.emit("%d with weapon %d" % [shots, weapon], multiplayer.get_remote_sender_id())


@rpc
func heal(amount: int) -> int:
	health += amount
	return health


@rpc
func think(seconds: float) -> String:
	await get_tree().create_timer(seconds).timeout
	return "done"


func unmarked():
	heard.emit("unmarked", 0)
