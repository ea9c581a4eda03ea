import torch
from torch import nn

from eventrec.plugin import Layers, Preprocessing, load_weights

batches = []  # the shape of every batch that a toy network has run on


class ToyNet(nn.Module):
    def __init__(self, outputs, seed):
        super().__init__()
        self.outputs = outputs
        self.conv1, self.conv2 = nn.Conv2d(3, 12, 4, 4), nn.Conv2d(12, 24, 2, 2)
        self.drop, self.fc = nn.Dropout(0.5), nn.Conv2d(24, 48, 1)
        generator = torch.Generator().manual_seed(seed)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.2, generator=generator)

    def forward(self, x):
        batches.append(tuple(x.shape))
        maps = {"conv1": self.conv1(x).relu()}
        maps["conv2"] = self.conv2(maps["conv1"]).relu()
        maps["fc"] = self.fc(self.drop(maps["conv2"])).relu().mean((2, 3), keepdim=True)
        return [maps[name] for name in self.outputs]


class Toy:
    layers = Layers(("conv1", "conv2"), ("fc",), "conv2", "fc", ("conv1", "conv2"))

    def __init__(self, seed: int = 0, fixed: bool = False):
        self.seed = seed
        self.preprocessing = Preprocessing((0.5,) * 3, (0.25,) * 3, size=56, fixed=fixed)

    def weights(self):
        return None

    def network(self, layers, weights):
        network = ToyNet(layers, self.seed)
        if weights:
            load_weights(network, weights)
        return network


class Scene(Toy):
    def __init__(self):
        super().__init__(seed=7)


class Small(Toy):
    def __init__(self):
        super().__init__(seed=8)
        self.preprocessing = Preprocessing((0.5,) * 3, (0.25,) * 3, size=32)
