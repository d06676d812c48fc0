extends "harness.gd"
## Runs in the skirmish project, on a server that has a bot. SCREENSHOT names a file to save.


func test_it_runs_and_fires_as_the_server_does():
	var main = load("res://main.tscn").instantiate()
	root.add_child(main)
	var find = func(kind): return main.get_node("Field").find_children(kind + "*", "", false, false)
	var mine = func(): return find.call("Player").filter(func(it): return it.title == "Godot")
	await until(func(): return mine.call() and find.call("Player").size() > 1, "the players")
	var own = mine.call()[0]
	expect_equal(find.call("Wall").size(), 6)
	own.is_ready = true

	var start = own.position
	Input.action_press("left" if start.x > 0 else "right")
	Input.action_press("up" if start.y > 0 else "down")
	await until(func(): return own.position.distance_to(start) > 3, "it to run")
	Input.action_press("rifle")
	await until(func(): return own._trail_end != Vector2.ZERO, "the server's call of its shot")
	Input.action_press("rocket")
	await until(func(): return own._blast_at != Vector2.ZERO, "the blast of its rocket")
	await until(func(): return find.call("Match")[0].phase == "Playing", "the match to start")
	print(main.get_node("Tickwire").get_stats())
	await until(func(): return find.call("Rocket"), "a rocket")
	await save_screenshot()
