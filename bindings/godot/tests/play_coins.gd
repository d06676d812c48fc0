extends "harness.gd"
## Runs in the coins project, as a client. SCREENSHOT names a file to save.


func press(action):
	var event = InputEventAction.new()
	event.action = action
	event.pressed = true
	root.push_input(event)


## Steers to the newest coin, since the bot goes for the oldest.
func steer(own):
	var coins = get_nodes_in_group("coins")
	var way = own.position.direction_to(coins.back().position) if coins else Vector2.ZERO
	var strengths = {"left": -way.x, "right": way.x, "up": -way.y, "down": way.y}
	for action in strengths:
		Input.action_press(action, maxf(strengths[action], 0))


func test_it_gathers_coins_and_buys_a_boost():
	root.add_child(load("res://main.tscn").instantiate())
	var is_own = func(runner): return runner.is_multiplayer_authority()
	await until(func(): return get_nodes_in_group("runners").any(is_own), "its runner")
	var own = get_nodes_in_group("runners").filter(is_own)[0]
	process_frame.connect(steer.bind(own))
	for coins in [1, 2, 3]:
		await until(func(): return own.coins >= coins, "a coin")
	press("boost")
	await until(func(): return own._bubble == "Faster!" and own.boost_left > 0, "the boost")
	await save_screenshot()
	var bot = get_nodes_in_group("runners").filter(func(it): return it.is_bot)[0]
	await until(func(): return bot.coins > 0, "the bot to score")
	process_frame.disconnect(steer)
