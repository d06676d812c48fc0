extends Node2D
## A rocket, which its player's steps move.

var direction: Vector2 = Vector2.RIGHT


func _draw() -> void:
	draw_line(-direction * 0.6, Vector2.ZERO, Color.ORANGE_RED, 0.25)
