extends "branches.gd"
## Each mistake is one Godot error, which names the node and the property or the RPC.


func refuse_to_listen(properties, words):
	var server = add_world()
	server.add_child(World.entity("Lamp", properties))
	expect_equal(server.net.listen("127.0.0.1:0"), ERR_INVALID_DECLARATION)
	await expect_error(["/Lamp"] + words)
	server.free()


func test_a_wrong_declaration_stops_the_server():
	await refuse_to_listen([World.property("postion")], ['"postion"', "no such property"])
	await refuse_to_listen([World.property("Bulb:visible")], ['"Bulb:visible"', "no such node"])
	await refuse_to_listen([World.property("multiplayer")], ['"multiplayer"', "cannot be sent"])
	await refuse_to_listen([World.property("skew"), World.property("skew")], ['"skew"', "twice"])
	var backwards = World.property(
		"position", TickwireProperty.Mode.STREAM, {"minimum": 5, "maximum": -5}
	)
	await refuse_to_listen([backwards], ['"position"', "its shape"])
	await refuse_to_listen(
		[World.property("skew", TickwireProperty.Mode.INPUT)], ['"skew"', "is an input"]
	)
	var located = World.property("skew", TickwireProperty.Mode.STREAM, {"locate": true})
	await refuse_to_listen([located], ['"skew"', "can locate"])


func test_a_located_node_under_another_entity_is_reported():
	var server = start_server()
	server.door.add_child(server.scenes["Tree"].instantiate())
	await expect_error(["/Door/Tree", '"position"', "under another"])


func test_a_value_that_cannot_be_sent_is_reported_once():
	var pawn = start_server().spawn("Pawn", "Ada")
	await pause(0.1)
	pawn.health = "full"
	await expect_error(["/Ada", '"health"', "String"])
	pawn.health = 300
	await expect_error(["/Ada", '"health"', "u8"])
	pawn.spot.x = INF
	await expect_error(["/Ada", '"spot"', "infinite"])
	pawn.spot.x = 2000
	await expect_error(["/Ada", '"spot"', "outside its range"])
	pawn.get_node("Synchronizer").teleport("sopt")
	await expect_error(["/Ada", '"sopt"', "does not list it"])
	pawn.get_node("Synchronizer").rewind("spot")
	await expect_error(["/Ada", '"spot"', "keep_history"])
	await pause(0.1)


func test_a_write_without_authority_is_reported():
	var server = start_server()
	var client = await join(server)
	var pawn = server.spawn("Pawn", "Ada", id_of(client))
	var own = await arrival(client, "Ada")
	own.health = 1
	await expect_error([str(own.get_path()), '"health"', "no authority"])
	pawn.mood = "cross"
	await expect_error([str(pawn.get_path()), '"mood"', "no authority"])


func test_a_wrong_call_is_reported():
	var server = start_server()
	var pawn = server.spawn("Pawn", "Ada")
	var copy = await arrival(await join(server), "Ada")
	copy.rpc("poke", 5)
	await expect_error(["/Ada", '"poke"', "argument 1", "int"])
	copy.rpc("poke")
	await expect_error(["/Ada", '"poke"', "takes 1"])
	copy.rpc("unmarked")
	await expect_error(["/Ada", '"unmarked"', "no @rpc"])
	copy.fire.rpc()
	await expect_error(["/Ada", '"fire"', "does not let"])
	copy.heal.rpc(1)
	await expect_error(["/Ada", '"heal"', "request"])
	await pause(0.2)
	expect_equal(pawn.calls + copy.calls, [])


func test_a_node_that_the_server_did_not_know_of_is_reported():
	start_server().add_child(World.entity("Lamp", []))
	await expect_error(["/Lamp", "later_scenes"])


func test_a_client_whose_node_differs_from_the_servers_is_told():
	var server = start_server()
	var client = dial(server)
	client.door.free()
	client.add_child(World.entity("Door", [World.property("skew")]))
	await expect_error(["/Door", '"skew"', "the server's kind"])


func test_a_wrong_setting_or_address_is_reported():
	var world = add_world()
	expect_equal(world.net.connect_to_server("127.0.0.1:7440", "abc"), ERR_CANT_CONNECT)
	await expect_error([str(world.net.get_path()), "fingerprint"])
	world.net.server_settings["max_client"] = 3
	expect_equal(world.net.listen("127.0.0.1:0"), ERR_CANT_CREATE)
	await expect_error([str(world.net.get_path()), '"max_client"'])
