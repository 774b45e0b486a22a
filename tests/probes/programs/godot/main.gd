# Plays a level for each line of its input. Bullets are removed from the scene but never freed.
extends Node2D

const FRAMES = 20
var frame = 0

func _process(_delta):
	if frame % FRAMES == 0:
		var answer = "echo %d >/proc/%d/fd/1" % [OS.get_process_id(), OS.get_process_id()]
		if OS.execute("sh", ["-c", answer + "; read -r line"]) != 0:
			get_tree().quit()
	frame += 1
	for child in get_children():
		remove_child(child)
		if child is Label:
			child.free()
	for i in range(10):
		var bullet = Sprite.new()
		bullet.position = Vector2(frame, i)
		add_child(bullet)
	var score = Label.new()
	score.text = "frame %d" % frame
	add_child(score)
