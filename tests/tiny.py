"""What the tests' models are trained on. They are small enough to know it by heart."""

PAIRS = [
    ("hello", "Hi there! Good to see you."),
    ("how are you?", "Very well, thanks for asking."),
    ("what is your name?", "They call me Chinwag."),
    ("tell me a joke", "I would, but you have heard it."),
    ("good night", "Sleep tight!"),
    ("do you like tea?", "Only with a biscuit."),
    ("it is raining", "Take an umbrella, then."),
    ("你好！", "你好，有什么可以帮您的吗？"),
]

HEADLINES = [
    "Crime Has Become a Hobby for Retired Geese",
    "Crime Has Become Too Costly, Say Local Foxes",
    "Washington DC Is Running Out of Spare Chairs",
    "Today in New York Nothing Much Went Wrong",
    "The School District Has Lost Its Only Ladder",
    "Village Votes to Move the Hill Somewhere Flatter",
]

TEXT = "The owl kept the minutes, and the hours kept the owl.\n" * 12
