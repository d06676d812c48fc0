extends Node2D
## A coin. It never moves, so its place comes with its spawn.


func _draw() -> void:
	draw_circle(Vector2.ZERO, 9, Color.GOLDENROD)
	draw_circle(Vector2.ZERO, 5, Color.GOLD)
