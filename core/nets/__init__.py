"""The two networks, in torch.

Shapes: B rows, S source length, T target length, W window, E embedding, H hidden, A attention
width, M matcher width, L layers, V vocabulary. In a mask, True means visible.

Modules hold weights and callers hold state, so one network serves any number of chats.
"""
